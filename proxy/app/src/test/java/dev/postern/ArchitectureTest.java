package dev.postern;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.postern.engine.secret.Secret;
import java.util.List;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  /** A package may use only those of the rows before its own. */
  private static final List<List<String>> ROWS =
      List.of(
          List.of("refusal", "text"),
          List.of("net", "state"),
          List.of("yaml", "identity", "git"),
          List.of("operation"),
          List.of("policy", "audit"),
          List.of("secret"),
          List.of("lint", "review", "metrics", "toolenv", "binding", "starter"),
          List.of("workaround"),
          List.of("http", "tls", "advice", "api"),
          List.of("credential", "quota"),
          List.of("upstream", "vault", "aws", "inspect", "consent", "export", "substrate"),
          List.of("message"),
          List.of("push", "override", "mcp", "graphql", "llm"),
          List.of("exchange", "mint", "signed"),
          List.of("server", "live"),
          List.of("service"),
          List.of("console", "fleet"),
          List.of("admin", "node", "sidecar", "exec"),
          List.of("injector"),
          List.of("config", "report"),
          List.of("cli"),
          List.of("training"));

  private static final int ROWS_WITHOUT_NETTY = 7;

  private static final JavaClasses CODE =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .withImportOption(location -> !location.contains("-tests.jar"))
          .withImportOption(location -> !location.contains("/dev/postern/testkit/"))
          .importPackages("dev.postern");

  @Test
  void aPackageUsesOnlyTheRowsAboveIt() {
    for (JavaClass user : CODE) {
      for (var dependency : user.getDirectDependenciesFromSelf()) {
        JavaClass used = dependency.getTargetClass().getBaseComponentType();
        if (used.getPackageName().startsWith("dev.postern.") && !top(used).equals(top(user))) {
          assertThat(row(used)).as(dependency.getDescription()).isLessThan(row(user));
        }
      }
    }
  }

  @Test
  void theUpperRowsKnowNoNetty() {
    String[] upper =
        ROWS.subList(0, ROWS_WITHOUT_NETTY).stream()
            .flatMap(List::stream)
            .map(name -> "dev.postern.." + name)
            .toArray(String[]::new);
    noClasses()
        .that()
        .resideInAnyPackage(upper)
        .should()
        .dependOnClassesThat()
        .resideInAPackage("io.netty..")
        .check(CODE);
  }

  @Test
  void theAuditLogCannotTouchASecret() {
    noClasses()
        .that()
        .resideInAPackage("dev.postern.engine.audit..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("dev.postern.engine.secret..")
        .check(CODE);
  }

  @Test
  void onlyWhatReadsSendsOrMasksASecretRevealsIt() {
    noClasses()
        .that()
        .resideOutsideOfPackages(
            "dev.postern.engine.secret..",
            "dev.postern.engine.credential..",
            "dev.postern.vault..",
            "dev.postern.mint..",
            "dev.postern.aws..",
            "dev.postern.export..",
            "dev.postern.control.service..")
        .should()
        .callMethod(Secret.class, "reveal")
        .check(CODE);
  }

  @Test
  void everyPackageIsNullMarked() {
    for (JavaClass type : CODE) {
      assertThat(type.getPackage().isAnnotatedWith(NullMarked.class))
          .as(type.getPackageName())
          .isTrue();
    }
  }

  private static String top(JavaClass type) {
    return type.getPackageName().replaceFirst(".*\\.", "");
  }

  private static int row(JavaClass type) {
    for (int row = 0; row < ROWS.size(); row++) {
      if (ROWS.get(row).contains(top(type))) {
        return row;
      }
    }
    throw new AssertionError("give " + type.getPackageName() + " a row");
  }
}
