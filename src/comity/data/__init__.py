"""Users' rows as every command understands them: roles, ids, labels, copies and splits."""
