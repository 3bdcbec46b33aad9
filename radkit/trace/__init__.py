"""The trace: typed events, the bus that carries them, their file format and the model they fold into."""
