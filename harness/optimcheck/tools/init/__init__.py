"""`optimcheck init`: an entry for a class, as a file to review and commit."""
