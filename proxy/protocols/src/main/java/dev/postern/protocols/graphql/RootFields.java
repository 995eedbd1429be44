package dev.postern.protocols.graphql;

import dev.postern.core.operation.OperationType;
import dev.postern.core.refusal.Refused;
import dev.postern.protocols.message.Bodies;
import dev.postern.protocols.message.JsonCursor;
import dev.postern.protocols.message.Operations;
import graphql.language.Definition;
import graphql.language.Document;
import graphql.language.Field;
import graphql.language.FragmentDefinition;
import graphql.language.FragmentSpread;
import graphql.language.InlineFragment;
import graphql.language.OperationDefinition;
import graphql.language.Selection;
import graphql.language.SelectionSet;
import graphql.parser.InvalidSyntaxException;
import graphql.parser.Parser;
import graphql.parser.ParserEnvironment;
import graphql.parser.ParserOptions;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Finds the fields at the root of the operation that a server would run. */
final class RootFields {
  private static final ParserOptions LIMITS =
      ParserOptions.newParserOptions()
          .captureSourceLocation(false)
          .captureLineComments(false)
          .readerTrackData(false)
          .maxCharacters(JsonCursor.MAX_TEXT_CHARS)
          .maxTokens(15_000)
          .maxWhitespaceTokens(50_000)
          .maxRuleDepth(300)
          .build();

  /**
   * Holds the parser's messages. They are read from the jar with this class, and never again by an
   * event loop after the JDK has dropped them from its cache.
   */
  private static final ParserEnvironment LOADED =
      ParserEnvironment.newParserEnvironment().document("").build();

  /** Servers differ on whether these end a comment or a string, and so on what is code. */
  private static final Pattern AMBIGUOUS =
      Pattern.compile(
          "[\\x00-\\x08\\x0b\\x0c\\x0e-\\x1f\\x85\\u2028\\u2029]|\\r(?!\\n)|\\\\\"\"\"");

  private RootFields() {}

  /** Aliases count by the field that they name. No directive or type condition hides a field. */
  static void addTo(Operations found, String query, @Nullable String operationName) throws Refused {
    Map<String, SelectionSet> fragments = new HashMap<>();
    List<OperationDefinition> named = new ArrayList<>();
    for (Definition<?> definition : parse(query).getDefinitions()) {
      if (definition instanceof OperationDefinition operation) {
        if (operationName == null || operationName.equals(operation.getName())) {
          named.add(operation);
        }
      } else if (!(definition instanceof FragmentDefinition fragment)
          || fragments.put(fragment.getName(), fragment.getSelectionSet()) != null) {
        throw Bodies.unreadable("its document defines a type, or one fragment twice");
      }
    }
    if (named.size() != 1) {
      throw Bodies.unreadable("its operationName does not choose exactly one operation");
    }
    OperationType type = OperationType.valueOf(named.get(0).getOperation().name());
    Set<String> spread = new HashSet<>();
    Queue<SelectionSet> roots = new ArrayDeque<>(List.of(named.get(0).getSelectionSet()));
    while (!roots.isEmpty()) {
      for (Selection<?> selection : roots.remove().getSelections()) {
        if (selection instanceof Field field) {
          found.add(type, field.getName());
        } else if (selection instanceof InlineFragment inline) {
          roots.add(inline.getSelectionSet());
        } else if (spread.add(((FragmentSpread) selection).getName())) {
          SelectionSet fragment = fragments.get(((FragmentSpread) selection).getName());
          if (fragment == null) {
            throw Bodies.unreadable("it uses a fragment that it does not define");
          }
          roots.add(fragment);
        }
      }
    }
  }

  private static Document parse(String query) throws Refused {
    if (AMBIGUOUS.matcher(query).find()) {
      throw Bodies.unreadable(
          "its query holds a control character or \\\"\"\". Send such text as a variable");
    }
    try {
      return Parser.parse(
          ParserEnvironment.newParserEnvironment()
              .locale(LOADED.getLocale())
              .document(query)
              .parserOptions(LIMITS)
              .build());
    } catch (InvalidSyntaxException | IllegalArgumentException malformed) {
      throw Bodies.unreadable("its query is not valid GraphQL, or is too long or too deep");
    }
  }
}
