"""Text, tables and layout for a terminal, as plain data. Nothing here knows of nodes or of Textual."""
