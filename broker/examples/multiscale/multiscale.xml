<?xml version="1.0"?>
<multiscale>
  <info>
    <job appID="bar">
      <computing>HMC</computing>
      <task taskId="run"><numberofcores><min>2</min><max>8</max></numberofcores></task>
    </job>
  </info>
  <middleware name="QCG">
    <execution>
      <executable><execFile><file name="macro.sh"><location>macro.sh</location></file></execFile></executable>
      <stdout><file><location>pilot.out</location></file></stdout>
      <stageInOut>
        <file name="surrogate.sh" type="in"><location>surrogate.sh</location></file>
        <file name="micro.sh" type="in"><location>micro.sh</location></file>
        <file name="macro.out" type="out"><location>macro.out</location></file>
        <file name="utilisation.svg" type="out"><location>utilisation.svg</location></file>
      </stageInOut>
    </execution>
    <executionTime><executionDuration>PT10M</executionDuration></executionTime>
  </middleware>
</multiscale>
