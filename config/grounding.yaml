# Every parameter of the grounding node, at its default. Copy it and launch with params_file:=YOUR.yaml.
# They are read when the node is configured. An unknown name or a bad value is refused.
/**:
  ros__parameters:
    config_version: 1        # of this file's format
    autostart: true          # configure and activate at once; false leaves that to a lifecycle manager
    device: auto             # auto, cpu or cuda
    checkpoint: ""           # a folder that `atres train` wrote: the 3D-ATRES network, or the learned dialogue
    network_alone: false     # true has that network's scores replace the default's, and not join them
    scene: ""                # serve this SCENE, such as a saved .atres or an object list, in place of a sensor
    map_file: ""             # an .atres file that the live map is loaded from at the start, and saved to as it changes
    places: ""               # a YAML file of named places, as polygons in the map's frame; empty infers the rooms
    reply_timeout_s: 60.0    # how long a question stays open
    look_timeout_s: 300.0    # how long observed_after waits for a newer observation, and a service for keyframes

    input:
      cloud_topic: points    # sensor_msgs/PointCloud2
      cloud_kind: auto       # auto tells a camera, a lidar and a whole map apart; or lidar, map
      depth_topic: ""        # if set, used in place of the cloud: 16UC1 in mm or 32FC1 in m, or a compressedDepth topic
      color_topic: ""        # raw or compressed, registered to the depth or not; empty for none
      info_topic: ""         # the depth image's sensor_msgs/CameraInfo; empty is camera_info beside it
      color_info_topic: ""   # the colour image's; empty is camera_info beside it, if there is one
      camera_names: ""       # for several cameras, whose topics above are lists with commas; empty takes their namespaces
      detections_topic: ""   # if set, used in place of a sensor: your detector's vision_msgs/Detection3DArray
      labels_file: ""        # a name on each line, perhaps numbered, for a detector whose classes are the numbers 0, 1, 2...
      reliability: auto      # auto follows the publisher; or reliable, best_effort
      durability: auto       # auto follows the publisher; or volatile, transient_local
      period_s: 0.4          # the least time between two checks for something new
      max_age_s: 5.0         # goals fail once data or transforms have been missing, or stamps frozen or late, for this long

    pose:
      fixed_frame: ""        # the frame to build the map in, such as map; empty keeps only the newest view, in its own frame
      topic: ""              # the sensor's PoseStamped, or the robot's Odometry, in the fixed frame; empty uses tf2
      timeout_s: 1.0         # how long to wait for the pose at a cloud's stamp
      max_speed_m_s: 3.0     # a pose that moves faster than this may have jumped

    map:
      min_x: -.inf           # the workspace: a box in the map's frame, outside which nothing is kept
      max_x: .inf
      min_y: -.inf
      max_y: .inf
      min_z: -.inf
      max_z: .inf
      max_points: 2000000    # beyond this, the places that were seen longest ago are thinned, and then dropped
      max_backlog: 64        # keyframes that may wait for the models
      max_keyframes: 500     # that are kept for searches, at about 1 MB each; the most redundant go first
      keep_detections_s: 0.0 # how long an object stays once the detector stops listing it

    models:
      segmenter: facebook/sam2.1-hiera-tiny      # a SAM 2 model on the Hugging Face hub
      embedder: google/siglip2-base-patch16-224  # a SigLIP or SigLIP 2 model; a saved scene keeps its own
      recognizer: openai/whisper-base            # a Whisper model, for speech
      folder: ""             # a folder that `atres fetch` filled; empty downloads to the hub's cache

    perception:
      up: auto               # auto, or "x", "y", "z", "-x", "-y", "-z"; quote it, since YAML reads a bare y as true
      unit: auto             # m, cm or mm: of the clouds, detections or scene. auto is metres, and refuses a scene that cannot be
      depth_scale: 0.0       # depth values a metre; 0 is 1000 for integers and 1 for floats, checked between frames
      pose_axes: auto        # of the camera's frame or poses: optical (z forward), body (x forward) or opengl (z back)
      lens: auto             # raw or rectified: whether images have their camera info's distortion
      scale: auto            # room or tabletop: how small a thing counts as an object; auto goes by what is seen
      preset: balanced       # speed, balanced or quality
      max_views: 30          # about how many keyframes or rendered views a room gets; a larger place gets more
      max_objects: 140       # whole things listed for each 140 m2 of surface, which is a large room
      max_range_m: 8.0       # readings and detections farther than this from the sensor are ignored

    language:
      llm_url: ""            # an OpenAI-compatible endpoint, such as http://localhost:8000/v1; empty reads locally
      llm_model: ""
      llm_timeout_s: 10.0    # after this the endpoint has failed
      llm_fallback: true     # the local reader then takes over; false ends the goal with LLM_FAILED

    dialogue:
      found_probability: 0.8 # an object is found once it is this likely
      max_rounds: 6          # questions before it gives up as ambiguous
      confirm: false         # true asks "Do you mean ...?" before every found
      screen: false          # true when the operator sees the numbered candidates, though no topic shows it
      checkpoint: ""         # the learned dialogue, when `checkpoint` is taken by the network

    robot:                   # for the approach poses
      radius_m: 0.3          # of the base
      height_m: 1.4          # it passes under what is higher, and looks from this height
      reach_m: 1.2           # seen from above, from the base's centre to the nearest part of the object
