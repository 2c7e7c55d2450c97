target_sources(ecos_broker PRIVATE
  duration.cpp formats.cpp job.cpp qcg_plans.cpp qcg_script.cpp qcg_xml.cpp sbatch.cpp sbatch_options.cpp xml.cpp)
target_link_libraries(ecos_broker PUBLIC pugixml::pugixml)
