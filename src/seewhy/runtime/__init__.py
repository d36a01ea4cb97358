"""What every command needs: errors, safe writes, model files, threads, progress and the map. Internal."""
