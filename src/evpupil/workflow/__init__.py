"""What the Snakefile and its scripts need, none of which imports Snakemake."""
