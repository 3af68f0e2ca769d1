"""Work that goes on in the background: commands, monitors and agents."""
