std_msgs/Header header
Place[] places
