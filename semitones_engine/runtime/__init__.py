"""How the engine uses the machine: threads, the stage cache and progress."""
