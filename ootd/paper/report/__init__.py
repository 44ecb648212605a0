"""From run folders to the paper's Table 2 and Figures 3 and 8."""
