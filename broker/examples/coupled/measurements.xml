<?xml version="1.0"?>
<!-- These figures are made up. Times are in seconds and energies in joules, for four iterations. -->
<performance>
  <instance id="flow">
    <benchmark><iterations>4</iterations></benchmark>
    <resources name="eagle">
      <nodeType name="haswell_64">
        <profile><coreCount>64</coreCount><runTime>900</runTime><energy>620000</energy></profile>
        <profile><coreCount>256</coreCount><runTime>240</runTime><energy>660000</energy></profile>
        <profile><coreCount>1024</coreCount><runTime>85</runTime><energy>930000</energy></profile>
      </nodeType>
    </resources>
    <resources name="supermuc">
      <nodeType name="thin">
        <profile><coreCount>64</coreCount><runTime>1100</runTime><energy>1150000</energy></profile>
        <profile><coreCount>256</coreCount><runTime>290</runTime><energy>1210000</energy></profile>
        <profile><coreCount>1024</coreCount><runTime>90</runTime><energy>1500000</energy></profile>
      </nodeType>
    </resources>
  </instance>
  <instance id="chemistry">
    <benchmark><iterations>4</iterations></benchmark>
    <resources name="eagle">
      <nodeType name="haswell_64">
        <profile><coreCount>1</coreCount><runTime>60</runTime><energy>650</energy></profile>
      </nodeType>
    </resources>
    <resources name="supermuc">
      <nodeType name="thin">
        <profile><coreCount>1</coreCount><runTime>75</runTime><energy>1200</energy></profile>
      </nodeType>
    </resources>
  </instance>
  <instance id="wall">
    <benchmark><iterations>4</iterations></benchmark>
    <resources name="eagle">
      <nodeType name="haswell_64">
        <profile><coreCount>1</coreCount><runTime>8</runTime><energy>90</energy></profile>
      </nodeType>
    </resources>
    <resources name="supermuc">
      <nodeType name="thin">
        <profile><coreCount>1</coreCount><runTime>10</runTime><energy>160</energy></profile>
      </nodeType>
    </resources>
  </instance>
</performance>
