"""Everything that depends on which model server answers. See docs/models.md."""
