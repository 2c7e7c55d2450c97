# Every key is optional; the comments show the defaults. Check a change with `ecosd --check-config`, and apply it with
# `systemctl reload ecosd`. reference/configuration.md in the manual describes all keys.

# observe reports energy and caps nothing. Once `ecosctl check` agrees, survey tells what control would save.
mode: observe

# auto lets control cap the uncore too, on Intel CPUs. Without this line it is off.
uncore: auto

# policy: budget
# max_slowdown: 3%
# interval: 100ms
# power_limit: none
# platform_power: auto
# floor: auto

# metrics:
#   listen: 127.0.0.1:9793
#   refresh: 10s

# jobs:
#   default: on
#   with_gpus: monitor
#   shared_records: null
#   control_group: 0%
