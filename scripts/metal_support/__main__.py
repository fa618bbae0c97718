"""The library's command line, on the stand-in."""

import sys

from array_api_gpu.__main__ import main

from .adapter import install

install()
sys.exit(main(sys.argv[1:]))
