<?xml version="1.0"?>
<!-- Two replicas in two stages. Each second stage waits for its own first stage, and runs in that one's folder. -->
<qcgJob appId="sweep">
  <task taskId="simulate">
    <execution>
      <executable><application name="bash"/></executable>
      <arguments><value>simulate.sh</value><value>${PS_seed}</value></arguments>
      <stageInOut>
        <file name="simulate.sh" type="in"><location type="URL">simulate.sh</location></file>
      </stageInOut>
    </execution>
    <executionTime><executionDuration>PT5M</executionDuration></executionTime>
    <parametersSweep>
      <parameter><name>seed</name><value><loop><start>11</start><end>12</end><step>1</step></loop></value></parameter>
    </parametersSweep>
  </task>
  <task taskId="analyse" extension="simulate_PSit${PS_it}">
    <execution>
      <executable><application name="cp"/></executable>
      <arguments><value>trajectory</value><value>result</value></arguments>
      <stageInOut>
        <file name="result" type="out"><location type="URL">results/${PS_it}.txt</location></file>
      </stageInOut>
    </execution>
    <executionTime><executionDuration>PT5M</executionDuration></executionTime>
    <workflow><parent triggerState="FINISHED">simulate_PSit${PS_it}</parent></workflow>
    <parametersSweep>
      <parameter><name>it</name><value><loop><start>0</start><end>1</end><step>1</step></loop></value></parameter>
    </parametersSweep>
  </task>
</qcgJob>
