#include "sequences/composer.hpp"

#include <algorithm>

namespace sequences {
namespace {

constexpr const char* a_loop = "a loop of several rounds";
constexpr const char* a_skipped_body = "a body that is not run";
constexpr const char* a_fork = "a second stream in a capture";
constexpr const char* an_inner_graph = "a graph in a graph";
constexpr const char* a_stray_call = "a refused call outside the capture";
constexpr const char* a_waiting_call = "a refused call that waits";

Work then(Work first, const Work& second) {
  for (const Use& use : second.uses) {
    const auto earlier = std::ranges::find(first.uses, use.buffer, &Use::buffer);
    if (earlier == first.uses.end()) {
      first.uses.push_back(use);
    } else {
      earlier->after = use.after;
    }
  }
  first.enqueue = [one = first.enqueue, other = second.enqueue](cublas::Context& blas) -> Result<void> {
    CUDAXX_TRY(one(blas));
    return other(blas);
  };
  first.text += '\n' + second.text;
  first.reaches.insert(first.reaches.end(), second.reaches.begin(), second.reaches.end());
  first.has_conditionals = first.has_conditionals || second.has_conditionals;
  return first;
}

/// Models the work as never running.
Work without_effect(Work work, const char* feature) {
  for (Use& use : work.uses) use.buffer->planned = use.after = use.before;
  work.reaches = {feature};
  return work;
}

}  // namespace

Composer::Composer(World& world, Lane lane, std::uint64_t form) : world_(world), lane_(lane), form_(form) {
  for (const BufferPtr& buffer : world.ledger.buffers()) buffer->planned = buffer->held;
}

std::vector<std::string> Composer::features() {
  return {a_loop, a_skipped_body, a_fork, an_inner_graph, a_stray_call, a_waiting_call};
}

const Routine& Composer::any_routine(Waits waits) {
  const Routine& routine = form_.among(world_.routines);
  return routine.waits == (waits == Waits::yes) ? routine : any_routine(waits);
}

Work Composer::call(const Routine& routine, std::optional<Scale> scale) {
  if (!scale) scale = form_.one_in(32) ? Scale::long_sums : form_.coin() ? Scale::switches : Scale::tiny;
  const bool tf32 = std::ranges::any_of(
      world_.contexts, [](const auto& blas) { return blas->math_mode().value() == cublas::MathMode::tf32; });
  Call call(*routine.type, world_.ledger, form_, world_.draw,
            {world_.features.real_gpu ? *scale : Scale::tiny, reuses_buffers_, tf32});
  has_drawn_ = true;
  routine.model(call);
  Work work = call.finish(routine.name);
  work.enqueue = [&routine, operands = static_cast<const Operands&>(call)](cublas::Context& blas) {
    return routine.enqueue(blas, operands);
  };
  return work;
}

Work Composer::recording(int depth) {
  Work work = !form_.one_in(4) ? piece(depth) : inner_graph();
  while (form_.one_in(2 + depth)) work = then(std::move(work), piece(depth));
  return work;
}

Work Composer::piece(int depth) {
  const Index choice = form_.below(10);
  if (choice == 0) return fork();
  if (choice == 1) return refused_call();
  if (choice > 3 || depth == 2) return call(any_routine(Waits::no));
  Work body = recording(depth + 1);
  return conditional(std::move(body), form_.between(0, 2));
}

Work Composer::fork() {
  const bool reused = std::exchange(reuses_buffers_, false);
  Work aside = call(any_routine(Waits::no));
  const Work own = call(any_routine(Waits::no));
  reuses_buffers_ = reused;
  cublas::Context& other = *world_.contexts[(lane_ + 1) % lane_count];
  aside.text = "on the next lane, " + aside.text;
  aside.enqueue = [&other, enqueue = aside.enqueue](cublas::Context& blas) -> Result<void> {
    CUDAXX_TRY(other.stream().wait(blas.stream()));
    return enqueue(other);
  };
  const auto join = [&other](cublas::Context& blas) { return blas.stream().wait(other.stream()); };
  return then(then(std::move(aside), own), {.enqueue = join, .text = "join", .reaches = {a_fork}});
}

Work Composer::inner_graph() {
  // A loop around it must be able to set its results again.
  const auto fits = [](const Use& use) {
    return use.buffer->memory || (!use.writes() && use.buffer->held == use.before);
  };
  for (const auto& inner : world_.graphs) {
    if (!reuses_buffers_ || has_drawn_ || inner->work.has_conditionals || !std::ranges::all_of(inner->work.uses, fits))
      continue;
    has_drawn_ = true;
    Work work = inner->work;
    for (const Use& use : work.uses) use.buffer->planned = use.after;
    work.enqueue = [inner](cublas::Context& blas) { return inner->graph.launch(blas.stream()); };
    work.text = "launch the graph of {\n" + work.text + "\n}";
    work.reaches.emplace_back(an_inner_graph);
    return work;
  }
  return call(any_routine(Waits::no));
}

Work Composer::refused_call() {
  const bool waits = form_.coin();
  const char* feature = waits ? a_waiting_call : a_stray_call;
  Work work = without_effect(call(any_routine(waits ? Waits::yes : Waits::no), Scale::tiny), feature);
  // No fork takes this lane.
  cublas::Context& outside = *world_.contexts[(lane_ + 2) % lane_count];
  work.text = feature + (", " + work.text);
  work.enqueue = [&outside, waits, enqueue = work.enqueue, text = work.text](cublas::Context& blas) -> Result<void> {
    const Result<void> done = enqueue(waits ? blas : outside);
    if (done) throw std::runtime_error("this was not refused: " + text);
    return done.error().code() == cudaxx::Errc::invalid_argument ? Result<void>() : done;
  };
  return work;
}

/// Has each round begin by setting again what the body overwrites, so that all rounds compute the same.
Work Composer::restored(Work body) {
  for (const Use& use : Uses(body.uses)) {
    if (!use.writes()) continue;
    const bool from_host = use.buffer->kind != Kind::pinned && use.buffer->size <= most_dense && world_.draw.coin();
    const BufferPtr source =
        world_.ledger.allocate(use.buffer->type, use.buffer->size, from_host ? Kind::pinned : std::optional<Kind>());
    const auto copy = [source, target = use.buffer](cublas::Context& blas) {
      return target->memory->copy_from(blas.stream(), *source->memory);
    };
    body = then({{{source, use.before, use.before}}, copy, "copy " + source->name + " to " + use.buffer->name}, body);
  }
  return body;
}

Work Composer::conditional(Work body, Index rounds) {
  if (rounds == 0) body = without_effect(std::move(body), a_skipped_body);
  if (rounds > 1) body = restored(std::move(body));
  for (const std::string& name : std::vector(body.reaches)) body.reaches.push_back(name + ", in a body");
  if (rounds > 1) body.reaches.emplace_back(a_loop);

  // The condition is the first of four falling numbers, which each round moves up by one place. So they count rounds.
  const bool is_loop = rounds > 1 || form_.coin();
  const bool ends_at_limit = rounds > 0 && form_.coin();
  Call counter(i32, world_.ledger, form_, world_.draw, {});
  Dense before(4, 1);
  Dense after(4, 1);
  for (Index i = 0; i < 4; ++i) before(i, 0) = static_cast<double>(rounds + (ends_at_limit ? 5 : 0) - i);
  for (Index i = 0; i < 4; ++i) after(i, 0) = before(std::min<Index>(i + rounds, 3), 0);
  counter.x = counter.given(counter.contiguous(4, i32), before);
  counter.expect(counter.x, after);
  Work work = then(counter.finish((is_loop ? "repeat_while for " : "run_if for ") + std::to_string(rounds)), body);
  work.text += "\nend";
  work.has_conditionals = true;
  work.enqueue = [=, numbers = counter.x, enqueue = body.enqueue](cublas::Context& blas) {
    const Stream stream = blas.stream();
    const auto at = [&](std::size_t i) { return Views<int>::ref(numbers, i); };
    const auto round = [&]() -> Result<void> {
      CUDAXX_TRY(enqueue(blas));
      for (std::size_t i = 0; i < 3; ++i) CUDAXX_TRY(at(i).span().copy_from(stream, at(i + 1).span()));
      return {};
    };
    return is_loop ? cudaxx::repeat_while(stream, at(0), ends_at_limit ? rounds : 5, round)
                   : cudaxx::run_if(stream, at(0), round);
  };
  return work;
}

}  // namespace sequences
