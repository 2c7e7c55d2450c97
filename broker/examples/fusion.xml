<?xml version="1.0"?>
<!-- The three plans of Table 1 in ComPat's deliverable D2.3: a small run of a fusion application. -->
<qcgJob appId="fusion">
  <task taskId="fusion">
    <requirements>
      <multiCriteriaPatternTopology>
        <kernels>
          <kernel id="transp"/>
          <kernel id="turb"/>
        </kernels>
        <plans>
          <plan id="Plan0">
            <costs><time>PT1960.56S</time><energy>4155313.31</energy></costs>
            <group>
              <kernel refid="transp"><node host="eagle">haswell_64</node><resources><cores>1</cores></resources></kernel>
              <kernel refid="turb"><node host="eagle">haswell_64</node><resources><cores>2048</cores></resources></kernel>
            </group>
          </plan>
          <plan id="Plan1">
            <costs><time>PT1972.79S</time><energy>4720715.21</energy></costs>
            <group>
              <kernel refid="transp"><node host="eagle">haswell_128</node><resources><cores>1</cores></resources></kernel>
              <kernel refid="turb"><node host="eagle">haswell_128</node><resources><cores>2048</cores></resources></kernel>
            </group>
          </plan>
          <plan id="Plan2">
            <costs><time>PT1997.92S</time><energy>2605986.11</energy></costs>
            <group>
              <kernel refid="transp"><node host="eagle">haswell_64</node><resources><cores>1</cores></resources></kernel>
              <kernel refid="turb"><node host="eagle">haswell_64</node><resources><cores>1024</cores></resources></kernel>
            </group>
          </plan>
        </plans>
      </multiCriteriaPatternTopology>
    </requirements>
    <execution>
      <executable><application name="muscle2"/></executable>
      <arguments><value>fusion.cxa.rb</value></arguments>
    </execution>
  </task>
</qcgJob>
