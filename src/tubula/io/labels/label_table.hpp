#pragma once

#include <optional>
#include <string_view>

#include "tubula/io/label_names.hpp"

namespace tubula {

/// A whole number, also as a spreadsheet writes it: 7, 7.0 or 7,00. Not 7.000, which may be thousands.
std::optional<Index> as_label(std::string text);

/// An empty name is passed over. It is an input error, which names `path`, if the label has another.
void add_label_name(const std::filesystem::path& path, Index label, const std::string& text,
                    LabelNames& names);

/// The names in a text with a line for each label. Errors name `path`.
LabelNames names_in_table(const std::filesystem::path& path, std::string_view text);

}  // namespace tubula
