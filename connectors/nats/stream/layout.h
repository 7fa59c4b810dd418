#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace::nats {

// The names of a pipeline's stream, and of the subjects in it that hold no records.
struct Layout {
  explicit Layout(std::string pipeline);

  bool is_own(std::string_view subject) const { return subject.starts_with(prefix); }
  // Pieces and requests each get a subject of their own, so that no limit of length removes one.
  std::string new_piece_subject() const;
  std::string new_request_subject() const;
  std::string copy_subject(const std::string& batch_id, std::size_t piece) const;

  std::string stream;
  std::string prefix;
  std::string own;  // The filter for all of the following.
  std::string checkpoint;
  std::string fence;
  std::string commits;   // The filter for those two.
  std::string pieces;    // A filter.
  std::string copies;    // A filter.
  std::string requests;  // A filter.
  std::string heartbeat;
  std::string probe;
};

// A subject is its topic's name. But none of its parts may be empty, so `~`, which no topic has, stands for
// an empty one.
std::string subject_of_topic(std::string_view topic);
std::string topic_of_subject(std::string_view subject);

// The subjects that a stream takes.
class SubjectSet {
 public:
  SubjectSet() = default;
  explicit SubjectSet(const std::vector<std::string>& subjects);

  // For a subject with wildcards: whether it covers all that they match.
  bool covers(const std::string& subject) const;
  const std::set<std::string>& literals() const { return literals_; }
  bool has_wildcards_beside(const std::string& filter) const;

 private:
  std::set<std::string> literals_;
  std::vector<std::string> filters_;
};

}  // namespace tailrace::nats
