import sys

from backporter_executor.cli import main

sys.exit(main())
