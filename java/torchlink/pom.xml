<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.torchlink</groupId>
    <artifactId>torchlink-build</artifactId>
    <version>${revision}</version>
  </parent>
  <artifactId>torchlink</artifactId>
  <name>Torchlink</name>

  <build>
    <resources>
      <resource>
        <directory>../..</directory>
        <targetPath>META-INF/licenses/torchlink</targetPath>
        <includes>
          <include>LICENSE</include>
        </includes>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>build-helper-maven-plugin</artifactId>
        <executions>
          <execution>
            <goals>
              <goal>add-source</goal>
            </goals>
            <configuration>
              <sources>
                <source>${torchlink.build}/generated</source>
                <source>${torchlink.build}/configured</source>
              </sources>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <archive>
            <manifest>
              <mainClass>dev.torchlink.Doctor</mainClass>
            </manifest>
            <!-- An automatic module brings the jars of native libraries with it on the module path,
                 where a declared one would have to require each platform's by name. -->
            <manifestEntries>
              <Automatic-Module-Name>dev.torchlink</Automatic-Module-Name>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
