// The jobs from files to files. Reports travel as JSON.

#include <exception>

#include "python/src/binding.hpp"
#include "tubula/pipeline/jobs/cohort.hpp"
#include "tubula/pipeline/jobs/files.hpp"

namespace tubula::python {
namespace {

namespace fs = std::filesystem;

Session session_in(const nb::kwargs& keywords) {
  const Options given(keywords);
  Session session{nb::cast<DeviceChoice>(nb::type<DeviceChoice>()(*keywords["computing"]))};
  given.read("roi", session.roi)
      .read("spacing", session.spacing)
      .read("series", session.series)
      .read("frame", session.frame)
      .read("force", session.force);
  for (const char* name : {"inputs", "spared"}) {
    for (const fs::path& path : given.get<std::vector<fs::path>>(name)) session.inputs.add(path);
  }
  return session;
}

Job job_in(const nb::kwargs& given) {
  Job job{.options = analyze_options(given)};
  Options(given)
      .choose("stage", job.stage, {"analyze", "graph"})
      .read("inputs", job.inputs)
      .read("folder", job.output)
      .read("resume", job.resume)
      .read("report", job.report)
      .read("picked_names", job.picked_names)
      .read("within", job.within)
      .read("mask", job.mask)
      .read("seeds", job.seeds.points)
      .read("seed_voxels", job.seeds.voxels)
      .read("roots", job.roots);
  return job;
}

/// The exit status that the command would have, and the message.
nb::tuple try_job(const nb::kwargs& given) {
  try {
    const Session session = session_in(given);
    const Job job = job_in(given);
    const ReleasedGil released;
    run_job(session, job);
  } catch (const std::exception&) {
    const Error error = current_error();
    return nb::make_tuple(static_cast<int>(error.kind()), text_of(error.what()));
  }
  return nb::make_tuple(0, "");
}

/// A cohort, with what must outlive it.
class Study {
 public:
  explicit Study(const nb::kwargs& given) : session_(session_in(given)), job_(job_in(given)) {
    const ReleasedGil released;
    job_.prepare(session_);
    cohort_ = std::make_unique<Cohort>(session_, job_);
  }
  Study(const Study&) = delete;
  Study& operator=(const Study&) = delete;

  Cohort& cohort() { return *cohort_; }

  void run(const nb::object& progress) {
    // A cohort would take any other exception for the failure of one input.
    std::exception_ptr raised;
    session_.computing.progress = [&](std::string_view stage, double fraction) {
      with_gil([&] {
        try {
          if (PyErr_CheckSignals() != 0) throw nb::python_error();
          if (!progress.is_none()) progress(stage, fraction);
        } catch (const nb::python_error&) {
          raised = std::current_exception();
        }
      });
      return !raised;
    };
    const RareProgress reports(progress.is_none() ? kBetweenLooksForSignals : std::chrono::milliseconds());
    try {
      const ReleasedGil released;
      cohort_->run();
    } catch (const Error&) {
      if (!raised) throw;
    }
    if (raised) std::rethrow_exception(raised);
  }

  /// The row, the input, its mask or None, and its folder.
  nb::list hand_out() {
    nb::list cases;
    for (const std::size_t row : cohort_->hand_out()) {
      const Destination& destination = cohort_->destination(row);
      const fs::path mask = job_.mask_for(destination.input());
      cases.append(nb::make_tuple(row, destination.input(), mask.empty() ? nb::none() : nb::cast(mask),
                                  destination.folder()));
    }
    return cases;
  }

 private:
  Session session_;
  Job job_;
  std::unique_ptr<Cohort> cohort_;
};

const Binder kJobBinder([](nb::module_& core) {
  core.def("info", [](const fs::path& path, const nb::kwargs& given) {
    const Session session = session_in(given);
    const ReleasedGil released;
    return describe_image(session, path).json();
  });
  core.def("convert", [](const fs::path& source, const fs::path& target, const nb::kwargs& given) {
    const Session session = session_in(given);
    const auto roots = Options(given).get<PointLists>("roots");
    const ReleasedGil released;
    return convert_file(session, source, target, roots).json();
  });
  core.def("try_job", &try_job);
  nb::class_<Study>(core, "Cohort")
      .def("__init__", [](Study* place, const nb::kwargs& given) { new (place) Study(given); })
      .def("run", &Study::run, nb::arg().none())
      .def("hand_out", &Study::hand_out)
      .def("take_back",
           [](Study& study, std::size_t row, int status, const std::string& message) {
             study.cohort().take_back(
                 row,
                 status == 0 ? std::nullopt : std::optional(Error(static_cast<ErrorKind>(status), message)));
           })
      .def("write_table", [](Study& study) { study.cohort().write_table(); });
});

}  // namespace
}  // namespace tubula::python
