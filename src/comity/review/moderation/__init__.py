"""Items from their arrival to their erasure: the queue, searching and decisions."""
