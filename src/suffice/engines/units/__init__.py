"""What every engine for circuits offers, whatever its model."""
