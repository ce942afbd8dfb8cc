"""What the studies of Hutter and Shah's report share."""

SOURCE = "Hutter and Shah, A general framework for comparing (approximate) inference algorithms"
MEGA_NODES = "mega-node:every_factor=true"
"""The report's conversion, which spares no factor."""
PLAIN_BP = "bp:damping=0,decimation=false,max_iterations=2000"
PLAIN_GLS = "gls:start_cells=0"
OPTIMAL = 1e-6
"""How far below the optimum's log-score rounding can put an optimal assignment."""
