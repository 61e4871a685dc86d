<?xml version="1.0" encoding="UTF-8"?>
<!-- A request can arrive before discovery has found its client's reader. Fast DDS then waits this long for the reader,
     and drops the response. Its default of 0.1 s is too short on a busy computer. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <publisher profile_name="service">
    <qos><reliability><max_blocking_time><sec>4</sec></max_blocking_time></reliability></qos>
  </publisher>
</profiles>
