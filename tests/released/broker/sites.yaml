sites: [{name: alpha, node_types: [{name: batch, partition: batch, nodes: 4, cores: 8}]}]
