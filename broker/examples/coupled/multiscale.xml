<?xml version="1.0"?>
<!-- A made-up Extreme Scaling application: a parallel flow solver, coupled with two serial models. -->
<multiscale>
  <info>
    <job appID="coupled">
      <computing>ES</computing>
      <modeltime>wall + max(flow, chemistry)</modeltime>
      <task taskId="run"><numberofcores><min>64</min><max>2100</max></numberofcores></task>
    </job>
  </info>
  <middleware name="QCG">
    <execution>
      <executable><application name="coupled-solver"/></executable>
    </execution>
  </middleware>
</multiscale>
