tubula_sources(tubula blur_model.cpp cores.cpp curve.cpp evidence.cpp loops.cpp network.cpp node_placement.cpp refine.cpp
               ridge_network.cpp simplify.cpp skeleton_network.cpp)
