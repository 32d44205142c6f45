"""What every layer uses: settings, cells, case ids, number formats, files, caches and the fork."""
