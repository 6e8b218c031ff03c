#include "tubula/io/files/output_folder.hpp"

#include "io/files.hpp"
#include "support/data.hpp"

namespace tubula::test::output_folder_test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(OutputFolder, ShowsFilesOnlyOnCommit) {
  const ScratchFolder scratch;
  OutputFolder folder(scratch / "new/deep/", {"a", "sub/b"}, Overwrite::refuse);
  EXPECT_THAT(listing(scratch.path()), IsEmpty());
  write_text("1", folder.stage("a"));
  write_text("2", folder.stage("sub/b"));
  EXPECT_FALSE(exists(scratch / "new"));
  folder.commit();
  EXPECT_THAT(listing(scratch.path()),
              ElementsAre("new", "new/deep", "new/deep/a", "new/deep/sub", "new/deep/sub/b"));
  EXPECT_EQ(content_of(scratch / "new/deep/sub/b"), "2");
}

TEST(OutputFolder, LeavesNothingWithoutACommit) {
  const ScratchFolder scratch;
  {
    OutputFolder folder(scratch / "new", {"a"}, Overwrite::refuse);
    write_text("1", folder.stage("a"));
  }
  EXPECT_THAT(listing(scratch.path()), IsEmpty());
}

TEST(OutputFolder, OverwritesOnlyItsOwnFilesAndOnlyIfAllowed) {
  const ScratchFolder scratch;
  put(scratch / "a", "old");
  put(scratch / "notes", "mine");
  EXPECT_THAT(error_of(ErrorKind::usage,
                       [&] {
                         OutputFolder(scratch.path(), {"b", "a"}, Overwrite::refuse);
                       }),
              HasSubstr("force=True"));
  OutputFolder folder(scratch.path(), {"a"}, Overwrite::allow);
  write_text("new", folder.stage("a"));
  folder.commit();
  EXPECT_THAT(listing(scratch.path()), ElementsAre("a", "notes"));
  EXPECT_EQ(content_of(scratch / "a"), "new");
  EXPECT_EQ(content_of(scratch / "notes"), "mine");
}

TEST(OutputFolder, DropsAFileOnlyIfTheCommitSucceeds) {
  const ScratchFolder scratch;
  put(scratch / "stale", "old");
  OutputFolder folder(scratch.path(), {"a", "stale"}, Overwrite::allow);
  write_text("new", folder.stage("a"));
  folder.drop("stale");
  folder.drop("absent");
  create_directory(scratch / "a");
  error_of(ErrorKind::usage, [&] { folder.commit(); });
  EXPECT_EQ(content_of(scratch / "stale"), "old");
  remove(scratch / "a");
  folder.commit();
  EXPECT_THAT(listing(scratch.path()), ElementsAre("a"));
}

TEST(OutputFolder, RefusesEarlyAPlaceThatIsNoFolder) {
  const ScratchFolder scratch;
  put(scratch / "file", "");
  for (const char* place : {"file", "file/below"}) {
    EXPECT_THAT(error_of(ErrorKind::usage, [&] { OutputFolder(scratch / place, {"a"}, Overwrite::allow); }),
                HasSubstr("Not a directory"));
  }
}

TEST(OutputFolder, AFailedCommitPutsEverythingBack) {
  const ScratchFolder scratch;
  put(scratch / "a", "old");
  {
    OutputFolder folder(scratch.path(), {"a", "b/c", "d"}, Overwrite::allow);
    for (const char* file : {"a", "b/c", "d"}) write_text("new", folder.stage(file));
    create_directory(scratch / "d");
    EXPECT_THAT(error_of(ErrorKind::usage, [&] { folder.commit(); }), HasSubstr("is a folder"));
  }
  EXPECT_THAT(listing(scratch.path()), ElementsAre("a", "d"));
  EXPECT_EQ(content_of(scratch / "a"), "old");
}

TEST(OutputFolder, AFullDiskIsReportedUnderTheFinalName) {
  const ScratchFolder scratch;
  const std::string message = error_of(ErrorKind::resource, [&] {
    OutputFolder folder(scratch / "new", {"a"}, Overwrite::refuse);
    const FileSizeLimit limit(3);
    write_text("too long", folder.stage("a"));
  });
  EXPECT_THAT(message, HasSubstr((scratch / "new/a").string()));
  EXPECT_THAT(listing(scratch.path()), IsEmpty());
}

}  // namespace tubula::test::output_folder_test
