"""The executor's tools for any agent, over the Model Context Protocol."""
