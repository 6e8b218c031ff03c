#pragma once

#include <string>
#include <string_view>

namespace tubula {

/// web/report.html and web/cohort.html, with their style sheets and scripts inside. The build generates
/// these.
std::string_view report_template();
std::string_view cohort_template();

/// The page with its data in place. Nothing in the JSON text can end the element that holds it.
std::string fill_page(std::string_view page, std::string_view json);

void append_base64(std::string& text, std::string_view bytes);

/// A file's name as a part of a URL, whatever its bytes.
std::string percent_encoded(std::string_view name);

}  // namespace tubula
