import os
import subprocess
import sys

import pytest


class Checkout:
    """A git repository whose first commit is `main`, and optimcheck as it is run there."""

    def __init__(self, folder):
        self.folder = folder
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("add", ".")
        self.git("commit", "--quiet", "--message=base")

    def git(self, *arguments):
        author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *author, *arguments], cwd=self.folder, check=True)

    def write(self, path, text):
        (self.folder / path).write_text(text)

    def edit(self, path, *changes):
        text = (self.folder / path).read_text()
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        self.write(path, text)

    def optimcheck(self, *arguments):
        """Its status, and all its output."""
        # As after an editable install, the checkout is what is imported.
        environment = {**os.environ, "PYTHONPATH": str(self.folder), "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(
            [sys.executable, "-m", "optimcheck", *arguments],
            cwd=self.folder,
            env=environment,
            capture_output=True,
            text=True,
        )
        print(done.stdout + done.stderr)
        return done.returncode, done.stdout + done.stderr


@pytest.fixture
def checkout_of():
    return Checkout
