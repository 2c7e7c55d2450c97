<?xml version="1.0"?>
<submodels>
  <submodel>
    <instance id="flow" type="kernel">
      <restrictions><cpu number="(2**x)" min="6" max="11"/></restrictions>
      <available_resources>
        <resource name="eagle" nodeType="haswell_64"/>
        <resource name="supermuc" nodeType="thin"/>
      </available_resources>
    </instance>
    <instance id="chemistry" type="kernel"/>
    <instance id="wall" type="helper"/>
  </submodel>
</submodels>
