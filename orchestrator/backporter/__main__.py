import sys

from backporter.cli import main

sys.exit(main())
