#include "transform/hidden_columns.h"

#include <gmock/gmock.h>

#include <sstream>

namespace tailrace {
namespace {

// "id:1 name:2" gives numbers, as PostgreSQL does; plain names give none.
std::vector<ColumnId> column_ids(const std::string& text) {
  std::vector<ColumnId> ids;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    const std::size_t colon = word.find(':');
    ids.push_back(
        {word.substr(0, colon), colon == std::string::npos ? 0 : std::stoi(word.substr(colon + 1))});
  }
  return ids;
}

// `today` is the catalog's list, where that is later than the shape.
TablePtr shape_of(const std::string& table, const std::string& columns, const std::string& today = {}) {
  TableSchema shape{.name = {"s", table}, .key = {0}};
  for (const ColumnId& column : column_ids(columns)) shape.columns.push_back({column.name});
  if (const std::string& numbered = today.empty() ? columns : today;
      numbered.find(':') != std::string::npos) {
    shape.id = table == "people" ? "staff" : table;
    shape.numbered = column_ids(numbered);
  }
  return std::make_shared<const TableSchema>(std::move(shape));
}

class Hiding : public testing::Test {
 protected:
  void begin_with(const std::string& columns) {
    hidden_->note_catalog({shape_of("staff", columns)});
    hidden_->accept(*shape_of("staff", columns));
  }

  // The columns that are sent, with a star after each that is masked.
  std::string sent(const TablePtr& shape) {
    hidden_->accept(*shape);
    const TableRule rule = hidden_->rule_for(*shape);
    std::string text;
    for (const Column& column : shape->columns) {
      if (!rule.leaves_out(column.name)) text += column.name + (rule.hides(column.name) ? "* " : " ");
    }
    return text;
  }

  void alter(const std::string& table, const std::string& new_name,
             std::vector<std::pair<std::string, std::string>> renames = {}, bool created = false) {
    hidden_->alter({{"s", table}, {"s", new_name}, created, std::move(renames)},
                   [](const TableName&, const std::string&) { return std::vector<ColumnId>(); });
  }

  void restart() {
    State state;
    state.edit_hidden() = hidden_->stored();
    hidden_ = std::make_unique<HiddenColumns>(settings_);
    hidden_->load(state);
  }

  TableSettings& settings() { return settings_; }
  HiddenColumns& hidden() { return *hidden_; }

 private:
  TableSettings settings_{.rules = {{.match = {"s.staff"},
                                     .exclude_columns = {"password"},
                                     .masks = {{{"email"}, Mask::Kind::redact, 8}}}}};
  std::unique_ptr<HiddenColumns> hidden_ = std::make_unique<HiddenColumns>(settings_);
};

TEST_F(Hiding, ANameThatLeavesHidesTheNewOnesAndNoLaterOne) {
  begin_with("id name password");
  EXPECT_EQ(sent(shape_of("staff", "id name pw note")), "id name ");
  EXPECT_EQ(sent(shape_of("staff", "id name pw note later")), "id name later ");
}

TEST_F(Hiding, AColumnThatWasAddedBeforeTheRenameIsSent) {
  begin_with("id:1 password:2");
  hidden().note_catalog({shape_of("staff", "id:1 pw:2 note:3")});
  EXPECT_EQ(sent(shape_of("staff", "id password note", "id:1 pw:2 note:3")), "id note ");
  EXPECT_EQ(sent(shape_of("staff", "id:1 pw:2 note:3")), "id note ");
}

TEST_F(Hiding, ADroppedSecretOrNeighbourHidesNothingElse) {
  begin_with("id:1 a:2 b:3 password:4 c:5");
  EXPECT_EQ(sent(shape_of("staff", "id a b password c", "id:1 b:3 password:4 c:5")), "id a b c ");
  EXPECT_EQ(sent(shape_of("staff", "id:1 b:3 password:4 c:5")), "id b c ");
  EXPECT_EQ(sent(shape_of("staff", "id:1 b:3 c:5")), "id b c ");
}

TEST_F(Hiding, ANameThatWasBorrowedBetweenTwoLooksIsHidden) {
  begin_with("id:1 name:2 password:3");
  EXPECT_EQ(sent(shape_of("staff", "id name password", "id:1 other:3 password:4")), "id ");
}

TEST_F(Hiding, AMoveIsInDoubtUnlessAStatementExplainsIt) {
  begin_with("id name password other");
  alter("staff", "staff");
  EXPECT_EQ(sent(shape_of("staff", "id other name password")), "id other name ");
  EXPECT_EQ(sent(shape_of("staff", "id other password name")), "id other ");
}

TEST_F(Hiding, AnOnlineMigrationIsFollowedThroughItsWorkingTable) {
  begin_with("id name password email");
  alter("_staff_gho", "_staff_gho", {}, true);
  alter("_staff_gho", "_staff_gho", {{"email", "contact"}});
  alter("staff", "_staff_del");
  alter("_staff_gho", "staff");
  EXPECT_EQ(sent(shape_of("staff", "id name password contact")), "id name contact* ");
}

TEST_F(Hiding, TwoTablesThatSwapNamesKeepTheirSecrets) {
  begin_with("id:1 password:2");
  TableSchema other = *shape_of("other", "key:1 n:2");
  other.name.table = "staff";
  hidden().note_catalog({std::make_shared<const TableSchema>(other), shape_of("people", "id:1 pw:2")});
  EXPECT_EQ(sent(shape_of("people", "id:1 pw:2")), "id ");
}

TEST_F(Hiding, ItLastsWhileARuleHidesTheOriginUnderEitherName) {
  begin_with("id:1 password:2");
  EXPECT_EQ(sent(shape_of("people", "id:1 pw:2")), "id ");
  settings().rules[0].match = {"s.people"};
  restart();
  EXPECT_EQ(sent(shape_of("people", "id:1 pw:2")), "id ");
  settings().rules.clear();
  restart();
  EXPECT_EQ(sent(shape_of("people", "id:1 pw:2")), "id pw ");
}

TEST_F(Hiding, OnlyANewTableWithAllTheColumnsIsACopy) {
  State state;
  state.edit_tables()[{"s", "twin"}];
  hidden().load(state);
  begin_with("id name password email");
  EXPECT_EQ(sent(shape_of("copy", "email extra id name password")), "email* extra id name ");
  EXPECT_EQ(sent(shape_of("part", "id name email")), "id name email ");
  EXPECT_EQ(sent(shape_of("twin", "id name password email")), "id name password email ");
}

TEST_F(Hiding, ATopicIsScrubbedUntilMoreIsHidden) {
  const TableName staff{"s", "staff"};
  begin_with("id name password");
  EXPECT_FALSE(hidden().is_scrubbed(staff));
  hidden().note_scrubbed(staff, hidden().demands_on(staff));
  EXPECT_TRUE(hidden().is_scrubbed(staff));
  alter("staff", "staff", {{"name", "password"}, {"password", "name"}});
  EXPECT_FALSE(hidden().is_scrubbed(staff));
}

TEST(NearlyNames, AllowsMoreSlipsInLongerNames) {
  const auto is_near = [](const char* written, const char* column) {
    return nearly_names(Pattern(written, Pattern::Of::columns), column);
  };
  for (const char* slip : {"pasword", "passwd", "pass_word", "Passwords", "pasword*"})
    EXPECT_TRUE(is_near(slip, "password")) << slip;
  EXPECT_TRUE(is_near("emial", "email"));
  EXPECT_FALSE(is_near("ip", "id"));
  EXPECT_FALSE(is_near("token", "title"));
}

}  // namespace
}  // namespace tailrace
