#include "nats/stream/layout.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"

namespace tailrace::nats {
namespace {

std::vector<std::string> tokens_of(std::string_view subject) {
  std::vector<std::string> tokens(1);
  for (const char c : subject) {
    if (c == '.') {
      tokens.emplace_back();
    } else {
      tokens.back() += c;
    }
  }
  return tokens;
}

std::string with_token_replaced(std::string_view subject, const std::string& from, const std::string& to) {
  std::vector<std::string> tokens = tokens_of(subject);
  std::ranges::replace(tokens, from, to);
  return join(tokens, ".");
}

bool filter_covers(const std::string& filter, const std::string& subject) {
  const std::vector<std::string> wanted = tokens_of(filter);
  const std::vector<std::string> tokens = tokens_of(subject);
  for (std::size_t i = 0; i < wanted.size() && i < tokens.size(); ++i) {
    if (wanted[i] == ">") return true;
    if (wanted[i] == "*" ? tokens[i] == ">" : wanted[i] != tokens[i]) return false;
  }
  return wanted.size() == tokens.size();
}

}  // namespace

Layout::Layout(std::string pipeline) {
  // A stream's name has no dots, and with them one pipeline's subjects could lie among another's.
  std::ranges::replace(pipeline, '.', '~');
  stream = "tailrace_" + pipeline;
  prefix = "_tailrace." + pipeline + '.';
  own = prefix + '>';
  checkpoint = prefix + "commit.checkpoint";
  fence = prefix + "commit.fence";
  commits = prefix + "commit.*";
  pieces = prefix + "base.*";
  copies = prefix + "copy.*.*";
  requests = prefix + "request.*";
  heartbeat = prefix + "heartbeat";
  probe = prefix + "probe";
}

std::string Layout::new_piece_subject() const {
  return prefix + "base." + random_id();
}

std::string Layout::new_request_subject() const {
  return prefix + "request." + random_id();
}

std::string Layout::copy_subject(const std::string& batch_id, std::size_t piece) const {
  return prefix + "copy." + batch_id + '.' + std::to_string(piece);
}

std::string subject_of_topic(std::string_view topic) {
  return with_token_replaced(topic, "", "~");
}

std::string topic_of_subject(std::string_view subject) {
  if (subject.find('~') == std::string_view::npos) return std::string(subject);
  return with_token_replaced(subject, "~", "");
}

SubjectSet::SubjectSet(const std::vector<std::string>& subjects) {
  for (const std::string& subject : subjects) {
    if (subject.find_first_of("*>") == std::string::npos) {
      literals_.insert(subject);
    } else {
      filters_.push_back(subject);
    }
  }
}

bool SubjectSet::covers(const std::string& subject) const {
  return literals_.contains(subject) ||
         std::ranges::any_of(filters_, [&](const std::string& each) { return filter_covers(each, subject); });
}

bool SubjectSet::has_wildcards_beside(const std::string& filter) const {
  return std::ranges::any_of(filters_, [&](const std::string& each) { return each != filter; });
}

}  // namespace tailrace::nats
