<?xml version="1.0"?>
<submodels>
  <submodel>
    <instance id="macro" type="kernel"/>
    <instance id="micro" type="kernel"><restrictions><cpu number="x" min="1" max="3"/></restrictions></instance>
  </submodel>
</submodels>
