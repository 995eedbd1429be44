package dev.postern.control.live;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.consent.ApprovalRequest;
import dev.postern.engine.consent.Approver;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The requests that wait for a person, and the answers that wait for their request's return. */
public final class ApprovalQueue implements Approver {
  private static final String KIND = "answer";
  private static final int MAX_FOR_A_CLIENT = 20;
  private static final int MAX_IN_ALL = 1000;

  /** How long a question stays open once its request has left, and an answer waits for it. */
  private static final Duration KEPT = Duration.ofHours(1);

  /** An answer that came after its request had left. It is good for one like it. */
  record Answer(
      String id,
      String fingerprint,
      String clientId,
      boolean approved,
      @Nullable String reason,
      Instant expires) {}

  private static final class Question {
    final String id = "a-" + Changes.randomHex(6);
    final ApprovalRequest request;
    final Instant since;
    final long bytes;
    @Nullable CompletableFuture<Boolean> waiter;

    /** When its waiter is turned away; with none, when it is dropped. */
    Instant due;

    Question(ApprovalRequest request, Instant now) {
      this.request = request;
      since = now;
      due = now;
      bytes =
          Stream.of(
                  request.headers(),
                  request.refs(),
                  request.operations(),
                  List.of(request.url(), request.body()))
              .flatMap(List::stream)
              .mapToLong(text -> 64 + 2L * text.length())
              .sum();
    }

    PendingApproval view() {
      return PendingApproval.of(id, since, waiter != null, request);
    }
  }

  private final Changes changes;
  private final Duration timeout;
  private final @Nullable String commandFlags;
  private final Consumer<PendingApproval> onQuestion;
  private final long maxBytes = Runtime.getRuntime().maxMemory() / 16;
  private final Map<String, Question> questions = new LinkedHashMap<>();
  private final Map<String, Answer> answers = new LinkedHashMap<>();

  /** {@code onQuestion} must not block. */
  public ApprovalQueue(
      Changes changes,
      Duration timeout,
      @Nullable String commandFlags,
      Consumer<PendingApproval> onQuestion)
      throws Misconfigured {
    this.changes = changes;
    this.timeout = timeout;
    this.commandFlags = commandFlags;
    this.onQuestion = onQuestion;
    changes.store.all(KIND, Answer.class).forEach(answer -> answers.put(answer.id(), answer));
  }

  @Override
  public synchronized Ticket ask(ApprovalRequest request) throws Refused {
    CompletableFuture<Boolean> waiter = new CompletableFuture<>();
    for (Answer answer : answers.values()) {
      if (answer.fingerprint().equals(request.fingerprint())
          && changes.now().isBefore(answer.expires())) {
        try {
          spend(answer, waiter);
        } catch (ControlException e) {
          Changes.unattended(e);
          throw new Refused(Reason.INTERNAL_ERROR, "The proxy cannot keep its approvals.");
        }
        return new Wait(answer.id(), waiter);
      }
    }
    Question question = questionFor(request);
    question.waiter = waiter;
    question.due = changes.now().plus(timeout);
    if (questions.putIfAbsent(question.id, question) == null) {
      onQuestion.accept(question.view());
    }
    return new Wait(question.id, waiter);
  }

  public synchronized List<PendingApproval> list() {
    return questions.values().stream().map(Question::view).toList();
  }

  public synchronized PendingApproval answer(
      String id, boolean approved, @Nullable String reason, Actor by) throws ControlException {
    Question question = questions.get(id);
    if (question == null) {
      throw ControlException.notFound("no approval " + id + " is pending");
    }
    PendingApproval view = question.view();
    ApprovalRequest request = question.request;
    Answer answer =
        new Answer(
            id,
            request.fingerprint(),
            request.client().id(),
            approved,
            reason,
            changes.now().plus(KEPT));
    Map<String, String> fields =
        new HashMap<>(Map.of("client", view.client(), "request", view.request()));
    fields.putAll(Map.of("method", view.method(), "url", view.address()));
    fields.compute("reason", (key, none) -> reason);
    changes.add(KIND, id, answer, approved ? "approval_approved" : "approval_rejected", by, fields);
    questions.remove(id);
    answers.put(id, answer);
    if (question.waiter != null) {
      spend(answer, question.waiter);
    }
    return view;
  }

  /** Turns away the requests that have waited long enough, and drops what nobody came back for. */
  public synchronized void sweep() {
    Instant now = changes.now();
    questions.values().removeIf(question -> question.waiter == null && !now.isBefore(question.due));
    for (Question question : List.copyOf(questions.values())) {
      CompletableFuture<Boolean> waiter = question.waiter;
      if (waiter != null && !now.isBefore(question.due)) {
        dropWaiter(question);
        String command =
            commandFlags == null
                ? ""
                : " The user can run: postern approval approve " + question.id + commandFlags;
        waiter.completeExceptionally(
            new Refused(
                Reason.APPROVAL_PENDING,
                "Approval " + question.id + " has no answer yet." + command));
      }
    }
    forget(answer -> !now.isBefore(answer.expires()));
  }

  synchronized Set<String> clientIds() {
    return answers.values().stream().map(Answer::clientId).collect(Collectors.toSet());
  }

  public synchronized void clientEnded(String clientId) {
    questions.values().removeIf(question -> question.request.client().id().equals(clientId));
    forget(answer -> answer.clientId().equals(clientId));
  }

  /** A request that is sent again joins its open question, and asks nobody a second time. */
  private Question questionFor(ApprovalRequest request) throws Refused {
    Question fresh = new Question(request, changes.now());
    int own = 0;
    long ownBytes = 0;
    long allBytes = fresh.bytes;
    for (Question open : questions.values()) {
      if (open.waiter == null && open.request.fingerprint().equals(request.fingerprint())) {
        return open;
      }
      allBytes += open.bytes;
      if (open.request.client().id().equals(request.client().id())) {
        own++;
        ownBytes += open.bytes;
      }
    }
    if (own >= MAX_FOR_A_CLIENT || ownBytes > maxBytes / 4) {
      throw Refused.slowed(
          "This sandbox has " + own + " requests that wait for approval.", timeout);
    }
    if (questions.size() >= MAX_IN_ALL || allBytes > maxBytes) {
      throw new Refused(Reason.OVERLOADED, "Too many requests wait for approval.");
    }
    return fresh;
  }

  private void spend(Answer answer, CompletableFuture<Boolean> waiter) throws ControlException {
    changes.store.put(KIND, answer.id(), null);
    answers.remove(answer.id());
    if (answer.approved()) {
      waiter.complete(true);
    } else {
      String reason = answer.reason() == null ? "." : ": " + answer.reason();
      waiter.completeExceptionally(
          new Refused(Reason.APPROVAL_REJECTED, "A person rejected this request" + reason));
    }
  }

  private void dropWaiter(Question question) {
    question.waiter = null;
    question.due = changes.now().plus(KEPT);
  }

  private void forget(Predicate<Answer> unwanted) {
    for (Answer answer : answers.values().stream().filter(unwanted).toList()) {
      answers.remove(answer.id());
      try {
        changes.store.put(KIND, answer.id(), null);
      } catch (ControlException e) {
        Changes.unattended(e);
      }
    }
  }

  private final class Wait implements Ticket {
    private final String id;
    private final CompletableFuture<Boolean> waiter;

    Wait(String id, CompletableFuture<Boolean> waiter) {
      this.id = id;
      this.waiter = waiter;
    }

    @Override
    public String id() {
      return id;
    }

    @Override
    public CompletableFuture<Boolean> answer() {
      return waiter;
    }

    @Override
    public void leave(boolean withdrawn) {
      synchronized (ApprovalQueue.this) {
        Question question = questions.get(id);
        if (question != null && question.waiter == waiter) {
          dropWaiter(question);
          if (withdrawn) {
            questions.remove(id);
          }
        }
      }
    }
  }
}
