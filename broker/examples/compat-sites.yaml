# The machines of the ComPat project (2015-2018), for trying the broker on ComPat's job files.
#
# Node and core counts are those of nodeDescription.xml in compat-project/PatternDrivenPlans, except where noted.
# ASSUMED: every power, wait and bandwidth. They are plausible for the hardware; nobody measured them.
sites:
  - name: supermuc          # LRZ, Garching
    wait: 30m
    bandwidth: 100MB/s
    node_types:
      - {name: thin, nodes: 9216, cores: 16, power: 260W}
      - {name: fat, nodes: 205, cores: 40, power: 700W}
      # The nodes of supermuc-p2 again: most of ComPat's plans look for them here.
      - {name: haswell, nodes: 3072, cores: 28, power: 320W}

  - name: supermuc-p2       # LRZ, Garching
    wait: 30m
    bandwidth: 100MB/s
    node_types:
      - {name: haswell, nodes: 3072, cores: 28, power: 320W}

  - name: eagle             # PSNC, Poznan
    wait: 10m
    bandwidth: 500MB/s
    node_types:
      - {name: haswell_64, nodes: 492, cores: 28, power: 300W}
      # The planner's file says 32 cores. The machine's own report, Listing 6 of deliverable D5.2, shows 28.
      - {name: haswell_128, nodes: 460, cores: 28, power: 310W}
      - {name: haswell_256, nodes: 52, cores: 28, power: 330W}
