"""From recordings to training samples: chosen frames, annotations, donuts and shards."""
