#include "tubula/pipeline/results/retina_summary.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "tubula/anatomy/retina.hpp"

namespace tubula {

nlohmann::ordered_json retina_summary(const Graph& graph, const Measures& measures) {
  using Json = nlohmann::ordered_json;
  const RetinaRecord record = graph.retina.value_or(RetinaRecord());
  const RetinaMeasures retina = measure_retina(graph, measures);
  const Geometry grid = graph.image ? graph.image->grid : Geometry();
  const double pixel = std::sqrt(grid.spacing.x * grid.spacing.y);
  const auto in_pixels = [&](const Vec3& place) {
    const Vec3 index = grid.world_to_index(place);
    return Json{index.x, index.y};
  };
  const auto in_units_of = [](const std::optional<double>& value, double unit = 1) {
    return value && unit > 0 ? Json(*value / unit) : Json();
  };
  Json fields{{"gradable", record.flaw.empty()},
              {"reason", record.flaw.empty() ? Json() : Json(record.flaw)},
              {"quality", in_units_of(record.quality)},
              {"eye", record.eye ? Json(name(*record.eye)) : Json()},
              {"disc", record.disc ? in_pixels(record.disc->centre) : Json()},
              {"disc_diameter", record.disc ? Json(record.disc->diameter / pixel) : Json()},
              {"fovea", record.fovea ? in_pixels(*record.fovea) : Json()},
              {"avr", in_units_of(retina.avr)}};
  for (const auto& [ending, unit] :
       {std::pair("", pixel),
        {"_dd", record.disc && !record.is_disc_guessed ? record.disc->diameter : 0},
        {"_um", graph.units == Units::mm ? 1e-3 : 0}}) {
    fields[fmt::format("crae{}", ending)] = in_units_of(retina.arteries.calibre, unit);
    fields[fmt::format("crve{}", ending)] = in_units_of(retina.veins.calibre, unit);
  }
  for (const auto& [kind, own] : {std::pair(kArteryName, &retina.arteries), {kVeinName, &retina.veins}}) {
    for (const auto& [ending, zone] :
         {std::pair("", &own->whole), {"_zone_b", &own->zone_b}, {"_zone_c", &own->zone_c}}) {
      for (const auto& [measure, value] : {std::pair("density", zone->density),
                                           {"fractal_dimension", zone->fractal_dimension},
                                           {"tortuosity", zone->tortuosity},
                                           {"tortuosity_density", zone->tortuosity_density},
                                           {"branching_angle", zone->branching_angle}})
        fields[fmt::format("{}_{}{}", kind, measure, ending)] = in_units_of(value);
    }
  }
  return fields;
}

}  // namespace tubula
