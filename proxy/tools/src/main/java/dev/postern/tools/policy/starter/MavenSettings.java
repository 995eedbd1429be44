package dev.postern.tools.policy.starter;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.xml.parsers.DocumentBuilder;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.parsers.ParserConfigurationException;
import javax.xml.xpath.XPath;
import javax.xml.xpath.XPathExpressionException;
import javax.xml.xpath.XPathFactory;
import javax.xml.xpath.XPathNodes;
import org.xml.sax.SAXException;
import org.xml.sax.helpers.DefaultHandler;

/** Reads settings.xml, because Maven would download a plugin to print it. */
final class MavenSettings {
  private static final String IN_USE =
      "/settings/mirrors/mirror[not(blocked='true')]/url"
          + " | /settings/profiles/profile[id=/settings/activeProfiles/activeProfile"
          + " or activation/activeByDefault='true']/*/*[self::repository or self::pluginRepository]/url";

  /** Only at the start: further on, a variable is likely a token. */
  private static final Pattern VARIABLE = Pattern.compile("^\\$\\{env\\.(\\w+)}");

  private MavenSettings() {}

  static List<String> urls(Machine machine) throws Unknown {
    Path mvn = machine.tool("mvn");
    List<String> urls = new ArrayList<>();
    try {
      for (Path file :
          List.of(
              machine.home().resolve(".m2/settings.xml"),
              mvn.toRealPath().resolveSibling("../conf/settings.xml"))) {
        byte[] xml = Machine.settings(file);
        if (xml.length > 0) {
          urls.addAll(inUse(xml));
        }
      }
    } catch (IOException
        | SAXException
        | ParserConfigurationException
        | XPathExpressionException e) {
      throw new Unknown("settings.xml cannot be read as XML");
    }
    return urls.stream().map(url -> filled(url, machine)).toList();
  }

  private static String filled(String url, Machine machine) {
    Matcher variable = VARIABLE.matcher(url);
    return variable.find()
        ? machine.environment().getOrDefault(variable.group(1), "") + url.substring(variable.end())
        : url;
  }

  private static List<String> inUse(byte[] xml)
      throws IOException, SAXException, ParserConfigurationException, XPathExpressionException {
    DocumentBuilderFactory factory = DocumentBuilderFactory.newDefaultInstance();
    factory.setFeature("http://apache.org/xml/features/disallow-doctype-decl", true);
    DocumentBuilder builder = factory.newDocumentBuilder();
    builder.setErrorHandler(new DefaultHandler());
    var document = builder.parse(new ByteArrayInputStream(xml));
    XPath xpath = XPathFactory.newDefaultInstance().newXPath();
    List<String> urls = new ArrayList<>();
    xpath
        .evaluateExpression(IN_USE, document, XPathNodes.class)
        .forEach(url -> urls.add(url.getTextContent().strip()));
    return urls;
  }
}
