"""Environments of their own, for other people's clients whose requirements clash with ours."""

import subprocess
import sys


def install_apart(folder, requirements):
    """The interpreter of a new environment in `folder`."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    install = ["install", "--quiet", "--no-compile", "--requirement", requirements]
    subprocess.run([sys.executable, "-m", "pip", "--python", folder, *install], check=True)
    return folder / "bin" / "python"
