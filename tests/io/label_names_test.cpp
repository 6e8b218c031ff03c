#include "tubula/io/label_names.hpp"

#include <gmock/gmock.h>

#include "io/files.hpp"
#include "support/data.hpp"

namespace tubula::test::label_names_test {

LabelNames names_from(const std::string& content) {
  const ScratchFolder folder;
  put(folder / "names.txt", content);
  return read_label_names(folder / "names.txt");
}

TEST(LabelNamesFile, EveryFormGivesTheSameNames) {
  const LabelNames expected{{1, "Basilar artery"}, {12, "A. cérébrale 2"}};
  for (const char* content : {
           "1,Basilar artery\n12,A. cérébrale 2",
           "\xEF\xBB\xBFLabel;Name\r\n\r\n1;Basilar artery\r\n;\r\n12,0; A. cérébrale 2 \r\n",
           "Vessels, as of 2024\n\nNAME\tID\nBasilar artery\t1\nA. cérébrale 2\t12\n",
           "Export,2024\r1,Basilar artery\r12,A. cérébrale 2\r",
           "Basilar artery,1\n\"A. cérébrale 2\",12.0\n",
           ",side,label,name\n0,both,1,Basilar artery\n1,left,12,A. cérébrale 2\n",
           "id,label\n1,Basilar artery\n12,A. cérébrale 2\n13,\n",
           "LabelValue,Name,Color_R,Color_G,Color_B\n1,Basilar artery,255,0,0\n12,A. cérébrale 2,0,0,9\n",
           "1 Basilar artery\n12   A. cérébrale 2\n",
           "Nummer;Gefäß\n1;Basilar\u00A0artery\n12;A. cérébrale 2\n",
           "label,name,note\n1,Basilar artery,\"two\nlines\"\n12,A. cérébrale 2,a 5\" scale\n",
           "1: Basilar artery\n12: A. cérébrale 2\n",
           "# IDX\n  1 255 0 0  1 1 1  \"Basilar artery\"\n 12 0 9 0 0.5 1 1 \"A. cérébrale 2\"\n",
           "Labels of study 7\n1 Basilar artery\n12 A. cérébrale 2\n",
           "Basilar artery 1\nA. cérébrale 2 12\n",
           "# Color table file\n1 Basilar artery 255 0 0 255\n12 A. cérébrale 2 0 0 9 255\n",
           R"({"1": "Basilar artery", "12": "A. c\u00e9r\u00e9brale 2"})",
           R"({"numTraining": 9, "labels": {"Basilar artery": 1, "A. cérébrale 2": [12], "both": [1, 12]}})",
       }) {
    EXPECT_EQ(names_from(content), expected) << content;
  }
  EXPECT_EQ(names_from("3,\"ICA, \"\"left\"\"\"\n"), (LabelNames{{3, "ICA, \"left\""}}));
}

TEST(LabelNamesFile, AFaultIsNamed) {
  for (const auto& fault :
       std::vector<std::pair<std::string, std::string>>{{"1,a\n2.5,b\n", "line 2 has \"2.5\""},
                                                        {"1;a\n1.000;b\n", "line 2 has \"1.000\""},
                                                        {"1,a\n2,b\nx,c\n", "line 3 has \"x\""},
                                                        {"#REF!,a\n2,b\n3,c\n", "line 1 has \"#REF!\""},
                                                        {"1,a\n1,b\n", "label 1 is both"},
                                                        {"label,name\n1,ICA, left\n", "put quotes"},
                                                        {"1,a\n2,\"b\n", "quotation"},
                                                        {"1,art\xE8re\n", "UTF-8"},
                                                        {"aorta\nvein\n", "names no label"},
                                                        {R"({"1": "a")", "not valid JSON"},
                                                        {R"({"name": "Task08"})", "\"name\""}}) {
    EXPECT_THAT(error_of(ErrorKind::input, [&] { names_from(fault.first); }),
                testing::HasSubstr(fault.second));
  }
}

}  // namespace tubula::test::label_names_test
