#include "config/yaml/document.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace tailrace::config {
namespace {

constexpr const char* quoting_advice = "put a value with special characters between single quotes";

bool starts_with_curly_quote(std::string_view text) {
  return text.starts_with("“") || text.starts_with("”") || text.starts_with("„") || text.starts_with("‘") ||
         text.starts_with("’");
}

// Whether a no-break space stands where YAML needs an ordinary one. Text copied from a web page has them, and
// YAML takes them for letters.
bool has_no_break_space_as_syntax(std::string_view line) {
  const std::size_t space = line.find("\u00a0");
  if (space == std::string_view::npos) return false;
  const std::string_view before = trimmed(line.substr(0, space));
  return before.empty() || before == "-" ||
         (before.ends_with(':') && is_plain_word(before.substr(0, before.size() - 1)));
}

[[noreturn]] void refuse_no_break_space(std::string_view file, int line) {
  refuse_at(file, line, "the line has a no-break space (U+00A0)", "replace it with an ordinary space");
}

// Builds the tree from the parser's events. yaml-cpp's own tree allows repeated keys and cycles, has no merge
// keys, and sets no bound on aliases.
class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::string_view file) : file_(file) {}

  NodePtr root() const { return root_; }
  int line() const { return line_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    line_ = mark.line + 1;
    // For a stray comma, yaml-cpp reports empty documents at one position for ever.
    if (mark.pos == document_position_) refuse("the file is not valid YAML: a stray character", "remove it");
    document_position_ = mark.pos;
    if (root_->kind != YamlNode::Kind::null) second_document_line_ = line_;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark&, YAML::anchor_t anchor) override {
    finish(std::make_shared<YamlNode>(), anchor, line_, grow(1));
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    start(mark, "?");
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse("an alias stands inside its own anchor", "remove the alias");
    const auto& [node, bytes] = found->second;
    finish(node, YAML::NullAnchor, line_, grow(bytes));
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    start(mark, tag);
    if (!is_utf8(text) || text.find('\0') != std::string::npos) {
      refuse("a value is not UTF-8 text", "save the file as UTF-8");
    }
    if (tag == "?" && has_no_break_space_as_syntax(text)) refuse_no_break_space(file_, line_);
    if (tag == "?" && starts_with_curly_quote(text)) {
      refuse("a value starts with a typographic quote", "use the straight quotes \" or '");
    }
    finish(std::make_shared<YamlNode>(YamlNode{YamlNode::Kind::scalar, text, {}, tag == "?"}), anchor, line_,
           grow(1 + text.size()));
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(YamlNode::Kind::list, mark, tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(YamlNode::Kind::mapping, mark, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Collection {
    YamlNode node;
    int line = 0;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::size_t bytes_before = 0;
    std::optional<Entry> awaiting_value;
    std::map<std::string, int> key_lines;
    std::vector<NodePtr> merged;
  };

  [[noreturn]] void refuse(std::string_view cause, std::string fix) const {
    refuse_at(file_, line_, cause, std::move(fix));
  }

  std::size_t grow(std::size_t bytes) {
    expanded_bytes_ += bytes;
    if (expanded_bytes_ > document_expanded_bytes_max) {
      refuse("aliases expand the file beyond " + describe_bytes(document_expanded_bytes_max),
             "use fewer aliases");
    }
    return bytes;
  }

  void start(const YAML::Mark& mark, const std::string& tag) {
    line_ = mark.line + 1;
    if (second_document_line_) {
      refuse_at(file_, *second_document_line_, "a second YAML document starts here",
                "keep one pipeline in a file, with every top-level key in the first column");
    }
    if (tag != "?" && tag != "!" && !tag.starts_with("tag:yaml.org,2002:")) {
      refuse("a value starts with !, which makes it a YAML tag", quoting_advice);
    }
  }

  void open(YamlNode::Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    start(mark, tag);
    if (open_.size() == document_depth_max) {
      refuse(fmt::format("values are nested more than {} deep", document_depth_max), "check the brackets");
    }
    open_.push_back({.node = {kind}, .line = line_, .anchor = anchor, .bytes_before = expanded_bytes_});
    grow(1);
  }

  void close() {
    Collection done = std::move(open_.back());
    open_.pop_back();
    for (const NodePtr& mapping : done.merged) {
      for (const Entry& entry : mapping->entries) {
        if (done.key_lines.emplace(entry.key, entry.line).second) done.node.entries.push_back(entry);
      }
    }
    finish(std::make_shared<YamlNode>(std::move(done.node)), done.anchor, done.line,
           expanded_bytes_ - done.bytes_before);
  }

  void finish(const NodePtr& node, YAML::anchor_t anchor, int line, std::size_t bytes) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = {node, bytes};
    if (open_.empty()) {
      if (node->kind != YamlNode::Kind::null) root_ = node;
      return;
    }
    Collection& parent = open_.back();
    if (parent.node.kind == YamlNode::Kind::list) {
      parent.node.entries.push_back({{}, line, node});
    } else if (!parent.awaiting_value) {
      if (node->kind != YamlNode::Kind::scalar) refuse("a key is not a plain name", quoting_advice);
      parent.awaiting_value = Entry{node->text, line};
    } else {
      Entry entry = *std::exchange(parent.awaiting_value, std::nullopt);
      entry.value = node;
      add_entry(parent, std::move(entry));
    }
  }

  void add_entry(Collection& mapping, Entry entry) const {
    if (const auto [first, is_new] = mapping.key_lines.emplace(entry.key, entry.line); !is_new) {
      const bool named = is_plain_word(entry.key) && entry.value->kind != YamlNode::Kind::null;
      refuse_at(file_, entry.line,
                fmt::format("{} is already set on line {}", named ? '"' + entry.key + '"' : "this key",
                            first->second),
                "keep one of the two");
    }
    if (entry.key != "<<") {
      mapping.node.entries.push_back(std::move(entry));
      return;
    }
    const bool several = entry.value->kind == YamlNode::Kind::list;
    for (const Entry& source : several ? entry.value->entries : std::vector{entry}) {
      if (source.value->kind != YamlNode::Kind::mapping) {
        refuse_at(file_, entry.line, "<< merges only mappings", "give it a mapping, or a list of them");
      }
      mapping.merged.push_back(source.value);
    }
  }

  std::string_view file_;
  int line_ = 1;
  int document_position_ = -1;
  std::optional<int> second_document_line_;
  std::size_t expanded_bytes_ = 0;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, std::pair<NodePtr, std::size_t>> anchors_;
  NodePtr root_ = std::make_shared<YamlNode>();
};

std::string_view line_of(std::string_view text, int index) {
  for (; index > 0; --index) text.remove_prefix(text.find('\n') + 1);
  return text.substr(0, text.find('\n'));
}

// Ends every line with LF, since yaml-cpp 0.7 does not take a lone CR for a line end. Refuses invisible
// characters, for which its own errors would mislead.
std::string with_checked_lines(std::string_view file, std::string_view text) {
  std::string result;
  int line = 1;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at).starts_with("\r\n")) continue;
    const char c = text[at] == '\r' ? '\n' : text[at];
    if (static_cast<unsigned char>(c) < 0x20 && c != '\n' && c != '\t') {
      refuse_at(file, line, "the line holds a control character", "remove it, and save the file as UTF-8");
    }
    if ((result.empty() || result.back() == '\n') &&
        has_no_break_space_as_syntax(text.substr(at, text.find_first_of("\r\n", at) - at))) {
      refuse_no_break_space(file, line);
    }
    if (c == '\n') ++line;
    result += c;
  }
  return result.ends_with('\n') ? result : result + '\n';
}

void parse_into(TreeBuilder& builder, const std::string& bytes) {
  std::istringstream stream(bytes);
  YAML::Parser parser(stream);
  while (parser.HandleNextDocument(builder)) {
  }
}

// yaml-cpp lets an unclosed quote swallow the rest of a file that ends in a line break, and reports it only
// if the file ends in mid-line. So this parses the file with filler at its end. Four '#' are whole characters
// in every encoding.
void refuse_unclosed_quote(std::string_view file, const std::string& bytes) {
  TreeBuilder builder(file);
  try {
    parse_into(builder, bytes + "####");
  } catch (const YAML::Exception& error) {
    if (error.msg != YAML::ErrorMsg::EOF_IN_SCALAR) return;
    refuse_at(file, builder.line(), "a quote on this line or a later one is never closed", "close it");
  } catch (const UsageError&) {
    return;  // The real parse reports any other error, unless the filler caused it.
  }
}

}  // namespace

NodePtr parse_document(const std::string& file, std::string_view bytes) {
  const std::string prepared = is_utf8(bytes) ? with_checked_lines(file, bytes) : std::string(bytes);
  refuse_unclosed_quote(file, prepared);
  TreeBuilder builder(file);
  try {
    parse_into(builder, prepared);
  } catch (const YAML::Exception& error) {
    if (const std::string_view line = line_of(prepared, error.mark.line);
        line.find('\t') < line.find_first_not_of(" \t")) {
      refuse_at(file, error.mark.line + 1, "the line is indented with a tab", "indent with spaces");
    }
    // yaml-cpp puts quoted input, which may be a secret, after a colon. That part is left out.
    refuse_at(
        file, std::max(error.mark.line + 1, 1),
        "the file is not valid YAML: " + error.msg.substr(0, error.msg.find(':')),
        fmt::format("indent with spaces, follow each key's colon with a space, and {}", quoting_advice));
  }
  return builder.root();
}

void refuse_at(std::string_view file, int line, std::string_view cause, std::string fix) {
  throw UsageError(fmt::format("{}:{}: {}", printable(file), line, cause), std::move(fix));
}

bool is_plain_word(std::string_view text) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  return !text.empty() && text.size() <= 64 && text.find_first_not_of(allowed) == std::string_view::npos;
}

}  // namespace tailrace::config
