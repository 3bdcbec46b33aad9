"""Pure protocol logic. Nothing here touches a socket, thread, file, clock or random source."""
