"""The store of items and decisions, the queue, accounts and learning from decisions."""
