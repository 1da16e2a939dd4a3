"""The public datasets: finding their recordings, and extracting them into one common form."""
