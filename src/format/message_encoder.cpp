#include "base/clock.h"
#include "format/encoders.h"
#include "format/layouts/envelope.h"
#include "format/notice_writer.h"

namespace tailrace::format {
namespace {

class MessageEncoder final : public InsertEncoder {
 public:
  MessageEncoder(const Context& context, TablePtr table, const Destination& to)
      : plan_(std::move(table), context.settings),
        envelope_(context, plan_.table()),
        writer_(context,
                context.structure("io.debezium.connector.postgresql.MessageKey", 1, {plan_.columns()[0]}),
                value_schema(context), to) {}

  void encode(const Change& change, Batch& batch) override {
    const Event event{change, 'm', plan_.convert(change), wall_time_ns()};
    const std::span<const Value> values = envelope_.values(event);
    const std::array fields{values[Envelope::op], values[Envelope::ts_ms], values[Envelope::source],
                            values[Envelope::transaction], event.after()};
    writer_.add(batch, event.rows.after[0].text(), fields).is_event = true;
  }

 private:
  Schema value_schema(const Context& context) const {
    const std::vector<Schema> fields = envelope_.schemas();
    const Schema message = context.structure("io.debezium.connector.postgresql.Message", 1,
                                             {plan_.columns().begin(), plan_.columns().end()});
    return context.structure("io.debezium.connector.postgresql.MessageValue", 1,
                             {fields[Envelope::op], fields[Envelope::ts_ms], fields[Envelope::source],
                              fields[Envelope::transaction], named("message", message, false)});
  }

  RowPlan plan_;
  Envelope envelope_;
  NoticeWriter writer_;
};

}  // namespace

std::unique_ptr<TableEncoder> make_message_encoder(const Context& context, TablePtr table,
                                                   const Destination& to) {
  return std::make_unique<MessageEncoder>(context, std::move(table), to);
}

}  // namespace tailrace::format
